import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Payload, PayloadCodec } from '@temporalio/common';
import type { Unsigned } from '../domain/trust.ts';

const SIGNATURE = 'ralph-signature';

/**
 * Signs every payload that ralph sends, leaving it readable in Temporal's UI. A payload that arrives
 * without a good signature is not an error, since plain signals are welcome: it is boxed as `Unsigned`.
 */
export class SigningCodec implements PayloadCodec {
  constructor(private readonly key: Buffer) {}

  private sign({ metadata, data }: Payload): Buffer {
    const hmac = createHmac('sha256', this.key)
      .update(metadata?.encoding ?? '')
      .update('\0');
    return Buffer.from(hmac.update(data?.length ? data : '').digest('base64url'));
  }

  async encode(payloads: Payload[]): Promise<Payload[]> {
    return payloads.map((payload) => ({
      data: payload.data,
      metadata: { ...payload.metadata, [SIGNATURE]: this.sign(payload) },
    }));
  }

  async decode(payloads: Payload[]): Promise<Payload[]> {
    return payloads.map((payload) => {
      const expected = this.sign(payload);
      const given = payload.metadata?.[SIGNATURE];
      return given?.length === expected.length && timingSafeEqual(given, expected) ? payload : boxed(payload);
    });
  }
}

function boxed({ data }: Payload): Payload {
  const box: Unsigned = { unsigned: null };
  try {
    box.unsigned = JSON.parse(Buffer.from(data ?? '').toString('utf8', 0, 4096));
  } catch {
    // Not JSON, or longer than any plain signal: an empty box.
  }
  return { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from(JSON.stringify(box)) };
}
