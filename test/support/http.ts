import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * An HTTP server on loopback until the test ends. `handle` gets { method, url, headers, body } and returns
 * { status, json or body, headers }, or "reset" to drop the connection, or "hang" to say nothing.
 */
export async function serve(handle) {
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const url = new URL(request.url, `http://${request.headers.host}`);
    const answer = await handle({ method: request.method, url, headers: request.headers, body });
    if (answer === "reset") request.socket.resetAndDestroy();
    else if (answer !== "hang") {
      response.writeHead(answer.status ?? 200, answer.headers).end(answer.body ?? JSON.stringify(answer.json));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}`;
}
