/** A promise that the test settles when it chooses. */
export function deferred() {
  const pending = {};
  pending.promise = new Promise((resolve) => {
    pending.resolve = resolve;
  });
  return pending;
}
