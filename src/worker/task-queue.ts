import { takingTurns } from "../util/promises.js";

/** Runs a limited number of tasks at once, and knows whether it is keeping up. */
export class TaskQueue {
  readonly #places: number;
  readonly #inTurn: ReturnType<typeof takingTurns>;
  #unfinished = 0;

  constructor(places: number) {
    this.#places = places;
    this.#inTurn = takingTurns(places);
  }

  /** Whether a new task would have to wait. */
  get isFull(): boolean {
    return this.#unfinished >= this.#places;
  }

  async run(task: () => Promise<unknown>): Promise<void> {
    this.#unfinished++;
    try {
      await this.#inTurn(task);
    } finally {
      this.#unfinished--;
    }
  }
}
