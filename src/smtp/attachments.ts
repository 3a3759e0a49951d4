// A submitted mail's parts, other than its text and HTML, as attachments.
import { detectExtension } from "nodemailer/lib/mime-funcs";
import type PostalMime from "postal-mime";
import type { Email, Attachment as Part } from "postal-mime";
import type { Attachment } from "../providers/contract.js";

/** The slice of postal-mime's tree that is read here. */
interface MimeNode {
  content: unknown;
  contentType: { parsed: { params: { charset?: string } } };
  childNodes: MimeNode[];
}

const CALENDAR = /^(text\/calendar|application\/ics)$/;
/** Other renderings of the HTML, which as files would only puzzle the reader. */
const HTML_VARIANT = /^text\/(x-amp-html|watch-html)$/;

const nodesUnder = (node: MimeNode): MimeNode[] => [node, ...node.childNodes.flatMap(nodesUnder)];

/** postal-mime's result leaves out a file's charset, without which a Latin-1 CSV is garbled. */
function charsetsByContent(parser: PostalMime): Map<unknown, string | undefined> {
  const { root } = parser as { root?: MimeNode };
  return new Map((root ? nodesUnder(root) : []).map((node) => [node.content, node.contentType.parsed.params.charset]));
}

function contentTypeOf({ mimeType, method }: Part, charset: string | undefined): string {
  const type = /^[\w.+-]+\/[\w.+-]+$/.test(mimeType) ? mimeType : "application/octet-stream";
  const parameters = Object.entries({ charset, method }).filter(([, value]) => /^[\w.:-]{1,40}$/.test(value ?? ""));
  return [type, ...parameters.map((parameter) => parameter.join("="))].join("; ");
}

function attachmentOf(part: Part, html: string, charset: string | undefined): Attachment {
  const bytes = Buffer.from(part.content as ArrayBuffer);
  const isCalendar = CALENDAR.test(part.mimeType);
  const cid = part.contentId?.replace(/^<|>$/g, "");
  return {
    filename: part.filename?.trim() || (isCalendar ? "invite.ics" : `attachment.${detectExtension(part.mimeType)}`),
    // postal-mime gives a calendar as UTF-8 with bare line feeds, which RFC 5545 forbids.
    content: isCalendar ? Buffer.from(bytes.toString().replaceAll("\n", "\r\n")) : bytes,
    contentType: contentTypeOf(part, isCalendar ? "utf-8" : charset),
    // Some mailers give every file an id. One that the HTML does not use would be hidden if it were inline.
    ...(cid && [cid, encodeURIComponent(cid)].some((id) => html.includes(`cid:${id}`)) && { cid }),
  };
}

export function attachmentsOf(parser: PostalMime, { attachments: parts, html = "" }: Email): Attachment[] {
  const charsets = charsetsByContent(parser);
  const files = parts
    .filter(({ mimeType, filename }) => filename || !HTML_VARIANT.test(mimeType))
    .map((part) => attachmentOf(part, html, charsets.get(part.content)));
  // An invitation often comes twice, for the mail client and as a file. It is composed that way again from one.
  const invitations = files.filter(({ contentType }) => /^text\/calendar;.* method=/.test(contentType));
  const isCopy = (file: Attachment): boolean =>
    file.contentType.startsWith("application/ics") && invitations.some(({ content }) => content.equals(file.content));
  return files.filter((file) => !isCopy(file));
}
