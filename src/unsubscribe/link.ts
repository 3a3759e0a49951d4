// The token in an unsubscribe link. It holds a keyed hash and no address, and needs no row, so it outlives its message.
import type { Core } from "../core.js";
import type { Content } from "../outbox/content.js";

export interface Subscriber {
  recipient: string;
  account: string | null;
}

const PLACEHOLDER = "{{unsubscribe_url}}";

export function unsubscribeUrl(core: Core, stream: { name: string }, { recipient, account }: Subscriber): string {
  return `${core.settings.http.publicUrl}/u/${core.keys.makeToken(`${recipient} ${stream.name} ${account ?? ""}`)}`;
}

export function readToken(core: Core, token: string): (Subscriber & { stream: string }) | undefined {
  const [, recipient, stream, account] = /^(\S+) (\S+) (.*)$/s.exec(core.keys.openToken(token) ?? "") ?? [];
  return recipient && stream ? { recipient, stream, account: account || null } : undefined;
}

/** RFC 8058's two headers replace the caller's own, so that every opt-out reaches the gate. */
export function withUnsubscribe(content: Content, url: string): Content {
  const others = Object.entries(content.headers).filter(([name]) => !/^list-unsubscribe(-post)?$/i.test(name));
  return {
    ...content,
    text: content.text?.replaceAll(PLACEHOLDER, () => url),
    html: content.html?.replaceAll(PLACEHOLDER, () => url),
    headers: {
      ...Object.fromEntries(others),
      "List-Unsubscribe": `<${url}>`,
      "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
    },
  };
}
