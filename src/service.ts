// Postern as a process of its own: the worker and the HTTP door.
import { getRequestListener } from "@hono/node-server";
import type { Core } from "./core.js";
import { createApi } from "./http/api.js";
import { listen } from "./http/listen.js";
import { publicRoute } from "./http/public.js";
import { WebhookLane } from "./intake/webhook.js";
import { createLibrary, type Postern } from "./library.js";
import { Lifecycle } from "./worker/lifecycle.js";

export interface Service {
  url: string;
  postern: Postern;
  stop(): Promise<void>;
}

export async function startService(core: Core): Promise<Service> {
  const lifecycle = new Lifecycle(core);
  const lane = new WebhookLane(core);
  const api = createApi(core);
  try {
    await lifecycle.start();
    const handler = getRequestListener((request) => publicRoute(core, lane, request) ?? api.fetch(request));
    const http = await listen(handler, core.settings.http);
    return { url: http.url, postern: createLibrary(core, lifecycle), stop: () => lifecycle.stop(http.close()) };
  } catch (error) {
    await lifecycle.stop();
    throw error;
  }
}
