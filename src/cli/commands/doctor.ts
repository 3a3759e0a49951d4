import type { Definitions } from "../catalogue.js";

export const commands: Definitions = {};
