import { sql } from "../queryable.js";

/** The tables here whose rows change. */
export const LIST_TABLES: string[] = [];

export const lists = sql``;
