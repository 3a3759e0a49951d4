// Mixed load on one real service: enqueues over HTTP, hand-offs over HTTP, a webhook for each, checks and polls.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { eventOf, generic } from "./intake.js";
import { post, rawPost, signedWebhook } from "./support/load.js";
import { figure, say } from "./support/measure.js";
import { mailOf, onStage, range, TOKEN } from "./support/stage.js";

const MINUTES = Number(process.env.SOAK_MINUTES ?? 10);
const ROUND = 500;

export const soak = (serverUrl) =>
  onStage(serverUrl, async (stage) => {
    const taken = [];
    let onTaken = () => undefined;
    const provider = createServer(async (request, response) => {
      if (request.method === "GET") return response.end('{"events":[],"cursor":"0","more":false}');
      const { id, to } = await json(request);
      taken.push({ ...eventOf(Number.parseInt(to.slice(4), 10), id), recipient: to });
      onTaken();
      return response.end(JSON.stringify({ id }));
    });
    await once(provider.listen(0, "127.0.0.1"), "listening");
    stage.atEnd(() => provider.close().closeAllConnections());
    const url = `http://127.0.0.1:${provider.address().port}/`;
    const server = await stage.serve({ ...generic(url), sendUrl: url, concurrency: 64, poll: { every: "5s" } });
    const api = (path, body) => rawPost(`/v1/${path}`, JSON.stringify(body), { authorization: `Bearer ${TOKEN}` });

    /** As fast as the service goes: the next round starts when this one's mail is out and its events are in. */
    async function round(start) {
      const mails = range(ROUND, start).map(mailOf);
      const checks = mails.slice(0, ROUND / 10).map(({ stream, to }) => api("check", { stream, to }));
      const handedOff = new Promise((done) => {
        onTaken = () => taken.length === ROUND && done();
      });
      await Promise.all([post(server.url, [...mails.map((mail) => api("messages", mail)), ...checks], 16), handedOff]);
      await post(
        server.url,
        taken.splice(0).map((event) => signedWebhook(event, event.id)),
        32,
      );
    }

    const minutes = [];
    for (let sent = 0; minutes.length < MINUTES; ) {
      const [before, start] = [sent, performance.now()];
      for (; performance.now() - start < 60_000; sent += ROUND) await round(sent);
      const [{ size }] = (await stage.pool.query("SELECT pg_total_relation_size('postern.outbox') / 1048576.0 AS size"))
        .rows;
      minutes.push({
        rate: ((sent - before) * 1000) / (performance.now() - start),
        memory: server.megabytes(),
        queue: Number(size),
      });
    }
    const each = (field) => minutes.map((minute) => figure(minute[field])).join(", ");
    say("Mixed load, messages/s in each minute", each("rate"));
    say("  the service's memory, MB", each("memory"));
    say("  the queue table with its indexes, MB", each("queue"));
  });
