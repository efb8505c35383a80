import { StringDecoder } from 'node:string_decoder';
import { SaxesParser } from 'saxes';
import { readChunks } from '../lines.ts';

/** Reports often hold output with characters that XML forbids, so this parser continues after an error. */
class LenientParser extends SaxesParser {
  override fail(): this {
    return this;
  }
}

interface XmlHandlers {
  open(tag: string, attributes: Record<string, string>): void;
  close?(tag: string): void;
  /** Whether enough has been read. */
  isFull(): boolean;
}

/** Passes the tags of an XML file to `handlers`, if its root element is one of `roots`. */
export async function readXml(path: string, roots: string[], handlers: XmlHandlers): Promise<void> {
  let isExpected: boolean | undefined;
  const parser = new LenientParser();
  parser.on('opentag', ({ name, attributes }) => {
    isExpected ??= roots.includes(name);
    if (isExpected) handlers.open(name, attributes as Record<string, string>);
  });
  parser.on('closetag', ({ name }) => handlers.close?.(name));

  const decoder = new StringDecoder();
  try {
    for await (const chunk of readChunks(path)) {
      parser.write(decoder.write(chunk));
      if (!isExpected || handlers.isFull()) return;
    }
  } catch {
    // The tests before the damage still count.
  }
}
