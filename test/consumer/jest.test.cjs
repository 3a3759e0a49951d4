const { createTestPostern } = require("postern/testing");

test("Jest loads Postern and its testing kit", async () => {
  const { postern, sent, bounce } = await createTestPostern();
  const mail = { stream: "receipts", to: "ann@example.com", subject: "Receipt", text: "Thank you." };
  await postern.enqueue({ ...mail, attachments: [{ filename: "a.txt", content: Buffer.from("a") }] });
  await bounce((await sent())[0]);
  expect(await postern.enqueue(mail)).toMatchObject({ state: "blocked" });
  await postern.stop();
}, 60_000);
