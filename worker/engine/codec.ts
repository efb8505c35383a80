import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Payload, PayloadCodec } from '@temporalio/common';
import * as z from 'zod';
import { UserError } from '../../domain/errors.ts';
import type { Unsigned } from '../../domain/run/signed-payload.ts';
import { oneLine } from '../../domain/text.ts';
import type { TeamKey } from '../../workspace/remote/key.ts';
import type { Home } from '../../workspace/store/home.ts';

const SIGNATURE = 'ralph-signature';

/**
 * Signs every payload that ralph sends, and leaves it readable in Temporal's UI. A payload without a valid
 * signature is wrapped as `Unsigned` rather than rejected, because the plain signals are allowed to be unsigned.
 */
class SigningCodec implements PayloadCodec {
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
      return given?.length === expected.length && timingSafeEqual(given, expected)
        ? payload
        : asUnsigned(payload);
    });
  }
}

const ENCRYPTED = 'binary/encrypted';

/** Signs or encrypts with the team key. It decodes both forms, so hosts can turn encryption on one at a time. */
class TeamCodec implements PayloadCodec {
  private readonly signing: SigningCodec;

  constructor(
    private readonly key: TeamKey,
    private readonly encrypts: boolean,
  ) {
    this.signing = new SigningCodec(key.signing);
  }

  async encode(payloads: Payload[]): Promise<Payload[]> {
    if (!this.encrypts) return this.signing.encode(payloads);
    return payloads.map(({ metadata, data }) => {
      const inner = metadata?.encoding ?? new Uint8Array();
      return {
        metadata: { encoding: Buffer.from(ENCRYPTED), inner },
        data: this.key.encrypt(data ?? new Uint8Array(), `payload ${textOf(inner)}`),
      };
    });
  }

  async decode(payloads: Payload[]): Promise<Payload[]> {
    const signed = await this.signing.decode(payloads);
    return payloads.map(({ metadata, data }, index) => {
      const encoding = metadata?.inner ?? new Uint8Array();
      const plain =
        textOf(metadata?.encoding) === ENCRYPTED &&
        data &&
        this.key.decrypt(data, `payload ${textOf(encoding)}`);
      return plain ? { metadata: { encoding }, data: plain } : (signed[index] as Payload);
    });
  }
}

const textOf = (bytes: Uint8Array | undefined): string => Buffer.from(bytes ?? '').toString();

export const homeCodec = (home: Home): PayloadCodec => new SigningCodec(home.signingKey());

export function teamCodec(key: TeamKey): PayloadCodec {
  const asked = process.env.RALPH_TEAM_ENCRYPT?.trim() || 'false';
  const { data: encrypts } = z.stringbool().safeParse(asked);
  if (encrypts === undefined)
    throw new UserError(`RALPH_TEAM_ENCRYPT is "${oneLine(asked, 40)}".`, 'Set it to true or false.');
  return new TeamCodec(key, encrypts);
}

function asUnsigned({ data }: Payload): Payload {
  const box: Unsigned = { unsigned: null };
  try {
    box.unsigned = JSON.parse(Buffer.from(data ?? '').toString('utf8', 0, 4096));
  } catch {
    // The payload is not JSON, or is longer than any plain signal, so its content is dropped.
  }
  return { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from(JSON.stringify(box)) };
}
