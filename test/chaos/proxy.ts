import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A TCP proxy on loopback whose connections can be cut, or left open and silent. */
export async function startProxy(targetPort) {
  const pairs = new Set();
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port: targetPort, noDelay: true });
    const pair = { near, far, hanging: false };
    const close = () => {
      // A hanging connection does not even pass on that the other end has gone.
      if (pair.hanging) return;
      pairs.delete(pair);
      near.destroy();
      far.destroy();
    };
    pairs.add(Object.assign(pair, { close }));
    for (const socket of [near, far]) socket.on("error", close).on("close", close);
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  function cut() {
    for (const pair of pairs) Object.assign(pair, { hanging: false }).close();
  }
  return {
    port: server.address().port,
    cut,
    hang() {
      for (const pair of pairs) {
        pair.hanging = true;
        pair.near.unpipe();
        pair.far.unpipe();
      }
    },
    close() {
      server.close();
      cut();
    },
  };
}
