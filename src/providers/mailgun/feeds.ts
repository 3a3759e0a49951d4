import { z } from "zod";
import { DAY, MINUTE, SECOND } from "../../util/time.js";
import type { Feed } from "../contract.js";
import { onOrigin, readOverHttp } from "../shared/http.js";
import { lenient, optionalText, readPage } from "../shared/reading.js";
import { windowFeed } from "../shared/window-feed.js";
import { LISTS, type List, parse } from "./events.js";
import type { Settings } from "./settings.js";

// Mailgun inserts events up to half an hour late, and the free plan keeps them for one day.
const TIMING = { overlapMs: 35 * MINUTE, retentionMs: DAY };

const links = lenient(z.object({ next: optionalText }));
const page = z.object({ items: z.array(z.unknown()), paging: links, pagination: links });

/** A next link is always there. Only an empty page is the end. */
function nextOf(body: Buffer): string | undefined {
  const { items, paging, pagination } = readPage(page, body);
  return items.length > 0 ? (paging ?? pagination)?.next : undefined;
}

function eventsFeed({ baseUrl, domain, headers }: Settings): Feed {
  return windowFeed<string>({
    ...TIMING,
    name: "events",
    async page({ from, to }, link, { signal }) {
      const query = {
        begin: Math.floor(from / SECOND),
        end: Math.floor(to / SECOND) + 1,
        ascending: "yes",
        limit: 300,
      };
      const target = link ? { url: onOrigin(baseUrl, link) } : { url: `${baseUrl}/v3/${domain}/events`, query };
      const { body } = await readOverHttp({ ...target, headers, signal });
      return { body, next: nextOf(body) };
    },
  });
}

const rfc2822 = (ms: number): string => new Date(ms).toUTCString().replace("GMT", "-0000");

function logsFeed({ baseUrl, domain, headers }: Settings): Feed {
  const filter = { AND: [{ attribute: "domain", comparator: "=", values: [{ label: domain, value: domain }] }] };
  return windowFeed<string>({
    ...TIMING,
    name: "logs",
    async page({ from, to }, token, { signal }) {
      const pagination = { sort: "timestamp:asc", limit: 100, token };
      const json = { start: rfc2822(from), end: rfc2822(to + SECOND), filter, pagination };
      const { body } = await readOverHttp({ url: `${baseUrl}/v1/analytics/logs`, json, headers, signal });
      return { body, next: nextOf(body) };
    },
  });
}

/** The lists have no time filter and outlive the events, so each is read whole, once a day. */
function listFeed({ baseUrl, domain, headers }: Settings, list: List): Feed {
  return {
    name: list,
    advisory: true,
    minIntervalMs: DAY,
    async read({ cursor, signal }) {
      const url = cursor ? onOrigin(baseUrl, cursor as string) : `${baseUrl}/v3/${domain}/${list}?limit=1000`;
      const { body } = await readOverHttp({ url, headers, signal });
      const next = nextOf(body);
      return { body, readings: parse(body, list), cursor: next, more: next !== undefined };
    },
  };
}

export const feeds = (settings: Settings): Feed[] => [
  settings.feed === "logs" ? logsFeed(settings) : eventsFeed(settings),
  ...(Object.keys(LISTS) as List[]).map((list) => listFeed(settings, list)),
];
