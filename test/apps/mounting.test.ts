// The handler under a prefix in real frameworks, over real sockets, mounted as docs/frameworks.md shows.
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { NestFactory } from "@nestjs/core";
import express from "express";
import Fastify from "fastify";
import { Hono } from "hono";
import { describe, expect, onTestFinished, test } from "vitest";
import { signedRequest } from "../support/generic.js";
import { harness } from "../support/harness.js";

const HOST = "127.0.0.1";

async function baseOf(server) {
  if (!server.listening) await once(server, "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://${HOST}:${server.address().port}/mail`;
}

const inExpress =
  (...before) =>
  (postern) =>
    baseOf(
      express()
        .use("/mail", ...before, postern.handler)
        .use(express.json())
        .listen(0, HOST),
    );

const inFastify = (prepare) => async (postern) => {
  const app = Fastify();
  app.register(
    async (mail) => {
      prepare(mail);
      mail.all("/*", (request, reply) => postern.handler(request.raw, reply.hijack().raw));
    },
    { prefix: "/mail" },
  );
  await app.listen({ port: 0, host: HOST });
  return baseOf(app.server);
};

function leaveUnparsed(mail) {
  mail.removeAllContentTypeParsers();
  mail.addContentTypeParser("*", (_request, _body, done) => done(null));
}

const parseEverything = (mail) =>
  mail.addContentTypeParser("*", { parseAs: "string" }, (_request, body, done) => done(null, body));

async function inNest(postern) {
  const app = await NestFactory.create(class AppModule {}, { logger: false });
  app.use("/mail", postern.handler);
  return baseOf(await app.listen(0, HOST));
}

const inHono =
  (...before) =>
  (postern) => {
    const app = new Hono().all("/mail/*", ...before, (context) => postern.fetch(context.req.raw));
    return baseOf(serve({ fetch: app.fetch, port: 0, hostname: HOST, overrideGlobalObjects: false }));
  };

/** One Postern, and what a provider and a recipient would send to wherever it is mounted. */
async function shop() {
  const logged = [];
  const log = { info() {}, warn() {}, error: (fields) => logged.push(JSON.stringify(fields)) };
  const h = await harness({ config: { log, http: { publicUrl: "https://shop.test/mail" } } });
  let recipients = 0;
  async function visitor(base) {
    const to = `reader${recipients++}@example.com`;
    const link = (await h.postern.unsubscribeUrl({ stream: "news", to })).url.replace("https://shop.test/mail", base);
    return {
      link,
      post: async (body, headers = {}) => (await fetch(link, { method: "POST", body, headers })).status,
      reasonOn: async (stream) => (await h.verdict(stream, to)).reason,
      bounce(options = {}) {
        // Indented, so that a body that was parsed and written anew would differ.
        const body = JSON.stringify(h.event("bounce-permanent", { recipient: to }), null, 1);
        const request = signedRequest(body, { base, ...options });
        request.headers.set("content-type", "application/json");
        return fetch(request);
      },
    };
  }
  return { postern: h.postern, visitor, logged };
}

function oneClicks() {
  const multipart = new FormData();
  multipart.set("List-Unsubscribe", "One-Click");
  return [new URLSearchParams(multipart), multipart, new URLSearchParams(), undefined];
}

async function expectOneClickToWork(visitor, base) {
  for (const body of oneClicks()) {
    const { post, reasonOn } = await visitor(base);
    expect([await post(body), await reasonOn("news")]).toEqual([200, "unsubscribe"]);
  }
}

/** What a browser sends for a button of the page. */
const press = (form) => [new URLSearchParams(form), { origin: "null" }];

test.each([
  ["Express", inExpress()],
  ["Express behind express.raw", inExpress(express.raw({ type: "*/*" }))],
  [
    "Express behind a parser that keeps rawBody",
    inExpress(express.json({ verify: (request, _, rawBody) => Object.assign(request, { rawBody }) })),
  ],
  ["Fastify", inFastify(leaveUnparsed)],
  ["NestJS", inNest],
  ["Hono", inHono()],
])("%s takes webhooks and unsubscribes under a prefix", async (_, mount) => {
  const { postern, visitor } = await shop();
  const base = await mount(postern);
  const { link, post, bounce, reasonOn } = await visitor(base);

  const page = await fetch(link);
  expect([page.status, await page.text(), await reasonOn("news")]).toEqual([
    200,
    expect.stringContaining("Unsubscribe from news?"),
    undefined,
  ]);
  expect([await post(...press("action=unsubscribe")), await reasonOn("news")]).toEqual([200, "unsubscribe"]);
  expect([await post(...press("action=resubscribe")), await reasonOn("news")]).toEqual([200, undefined]);
  await expectOneClickToWork(visitor, base);

  expect([(await bounce({ secret: "whsec_d3Jvbmc=" })).status, await reasonOn("receipts")]).toEqual([401, undefined]);
  expect([(await bounce()).status, await reasonOn("receipts")]).toEqual([200, "bounce-permanent"]);
  expect((await fetch(`${base}/v1/status`)).status).toBe(404);
});

describe("after a body parser", () => {
  const parsingExpress = inExpress(express.json(), express.urlencoded());

  test.each([
    ["Express", parsingExpress],
    ["Fastify", inFastify(parseEverything)],
    ["Hono", inHono((context, next) => context.req.json().then(next))],
  ])("a webhook in %s gets a set-up error, which is logged and which the provider retries", async (_, mount) => {
    const { postern, visitor, logged } = await shop();
    const { bounce, reasonOn } = await visitor(await mount(postern));
    const answer = await bounce();
    expect([answer.status, await answer.json(), await reasonOn("receipts")]).toMatchObject([
      500,
      { code: "body_consumed", detail: expect.stringContaining("before any body parser") },
      undefined,
    ]);
    expect(logged).toEqual([expect.stringContaining("before any body parser")]);
  });

  test("one click and the page's buttons work from the form that Express parsed", async () => {
    const { postern, visitor } = await shop();
    const base = await parsingExpress(postern);
    await expectOneClickToWork(visitor, base);
    const { post, reasonOn } = await visitor(base);
    for (const [form, reason] of [
      ["action=none", "unsubscribe"],
      ["action=resubscribe", undefined],
      ["shown=news&shown=other&action=save", "unsubscribe"],
      ["shown=news&shown=other&stream=news&stream=other&action=save", undefined],
    ]) {
      expect([await post(...press(form)), await reasonOn("news")]).toEqual([200, reason]);
    }
  });

  test("where the form is lost, one click works and a button is never mistaken for it", async () => {
    const { postern, visitor } = await shop();
    const base = await inFastify(parseEverything)(postern);
    await expectOneClickToWork(visitor, base);
    const { post, reasonOn } = await visitor(base);
    const asLongAsOneClick = "shown=newsroom&action=save";
    for (const form of ["action=resubscribe", asLongAsOneClick])
      expect([await post(...press(form)), await reasonOn("news")]).toEqual([500, undefined]);
  });
});
