// Which cell one provider's next claim goes to. The most urgent mail goes first, and cells with equally urgent mail take turns.
import type { Claimed } from "../claim/claim.js";

/** A cell that waits for a tenant's rate is asked again after this long at most, since the rate may have changed. */
const LONGEST_REST_MS = 1000;

interface Cell {
  cell: number;
  priority: number;
  /** Mail has been seen due since its last claim began. */
  wanted: boolean;
  /** Set while its last claim left mail behind: when that may be taken. */
  backlogAt: number | undefined;
  turn: number;
  pages: Claimed["pages"];
}

/** Times are milliseconds of any steady clock. */
export class CellTurns {
  readonly #cells = new Map<number, Cell>();
  #turns = 0;

  /** Whether any cell has mail to claim, now or after a rest. */
  get hasWork(): boolean {
    return this.#all.some(({ wanted, backlogAt }) => wanted || backlogAt !== undefined);
  }

  hasBacklog(now: number): boolean {
    return this.#all.some(({ backlogAt }) => backlogAt !== undefined && backlogAt <= now);
  }

  /** Until the first resting cell may go on, or nothing if none rests. */
  restMs(now: number): number | undefined {
    const rests = this.#all.flatMap(({ backlogAt = 0 }) => (backlogAt > now ? backlogAt - now : []));
    return rests.length > 0 ? Math.min(...rests) : undefined;
  }

  want(cell: number, priority: number): void {
    const known = this.#cells.get(cell) ?? { cell, backlogAt: undefined, turn: 0, pages: undefined };
    this.#cells.set(cell, { ...known, priority, wanted: true });
  }

  /**
   * Gives the turn to a cell that has mail to claim now, if there is one. A resting cell that is wanted may have only the
   * mail that its tenant's rate holds back. So it takes turns with the others, however urgent that mail is.
   */
  next(now: number): Pick<Cell, "cell" | "pages"> | undefined {
    const due = this.#all.filter(({ wanted, backlogAt }) => wanted || (backlogAt !== undefined && backlogAt <= now));
    const isResting = ({ backlogAt = now }: Cell): boolean => backlogAt > now;
    const mostUrgent = Math.min(...due.filter((cell) => !isResting(cell)).map(({ priority }) => priority));
    const [first] = due.filter(({ priority }) => priority <= mostUrgent).sort((a, b) => a.turn - b.turn);
    if (!first) return undefined;
    first.wanted = false;
    first.turn = ++this.#turns;
    return first;
  }

  /** Without a result, the claim has failed. */
  noteClaim(cell: number, result: Claimed | undefined, now: number): void {
    const known = this.#cells.get(cell) as Cell;
    const restMs = result?.more ? 0 : result?.tenantWaitMs;
    known.backlogAt = restMs === undefined ? undefined : now + Math.min(restMs, LONGEST_REST_MS);
    known.pages = result?.pages ?? known.pages;
    if (!known.wanted) known.priority = result?.priority ?? known.priority;
  }

  get #all(): Cell[] {
    return [...this.#cells.values()];
  }
}
