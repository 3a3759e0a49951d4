import { buffer } from "node:stream/consumers";
import DKIM from "nodemailer/lib/dkim";
import type { DkimKey } from "./settings.js";

/** Signs with the keys of the sender's domain, which DMARC asks for, or with all if none is. */
export function signDkim(mime: Buffer, keys: DkimKey[], senderDomain: string): Promise<Buffer> {
  const aligned = keys.filter(({ domain }) => `.${senderDomain}`.endsWith(`.${domain}`));
  const signer = new DKIM({
    keys: (aligned.length > 0 ? aligned : keys).map(({ domain, selector, privateKey }) => ({
      domainName: domain,
      keySelector: selector,
      privateKey,
    })),
  });
  return buffer(signer.sign(mime));
}
