import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // Tests under test/server need a Postgres server, and those under test/services other programs too.
    include: process.env.POSTERN_TEST_DATABASE
      ? ["test/**/*.test.ts"]
      : ["test/**/*.test.ts", "!test/{server,services}/**"],
    globalSetup: "test/support/build.ts",
    setupFiles: "test/support/loopback-only.ts",
    // Each worker starts one database and keeps it from file to file.
    isolate: false,
    maxWorkers: 2,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 20 } },
  },
});
