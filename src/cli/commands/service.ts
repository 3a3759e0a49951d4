import { loadConfig } from "../../config/load.js";
import { openCore } from "../../core.js";
import { SCHEMA_VERSION } from "../../db/migrate.js";
import { globalsOf, report, withCore } from "../bind.js";
import type { Definitions } from "../catalogue.js";
import { scaffold } from "../scaffold.js";
import { stopRequested } from "../signals.js";

export const commands: Definitions = {
  init: (command) =>
    command.action(() => {
      report(command, scaffold(globalsOf(command).config), ({ config, environment }) => [
        `Wrote ${config}, with its settings in ${environment}.`,
        "Keep a copy of POSTERN_KEY somewhere safe: without it the database cannot be opened.",
        'Set your provider and senders, review retention and policy, then run "postern serve".',
      ]);
    }),

  migrate: (command) =>
    command.action(async () => {
      const result = await withCore(command, async () => ({ version: SCHEMA_VERSION }), { migrate: true });
      report(command, result, ({ version }) => [`The schema is current, at version ${version}.`]);
    }),

  serve: (command) =>
    command.action(async () => {
      const stopping = stopRequested();
      const { startService } = await import("../../service.js");
      const service = await startService(
        await openCore({ log: "info", ...(await loadConfig(globalsOf(command).config)) }),
      );
      report(command, { url: service.url, smtp: service.smtp }, ({ url, smtp }) => [
        `Postern is listening on ${url}`,
        ...Object.entries(smtp).map(([door, address]) => `SMTP ${door} is listening on ${address}`),
      ]);
      await stopping;
      await service.stop();
    }),
};
