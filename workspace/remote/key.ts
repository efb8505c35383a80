import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type * as z from 'zod';
import { UserError } from '../../domain/errors.ts';

const MIN_SECRET_LENGTH = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/**
 * The keys derived from a team's shared secret. They let hosts trust each other over a Temporal server and a
 * git remote that outsiders can also reach.
 */
export class TeamKey {
  /** Part of every task queue and ref name, so that teams with different keys never share a queue or ref. */
  readonly id: string;
  readonly signing: Buffer;
  private readonly sealing: Buffer;

  constructor(secret: string) {
    const derive = (use: string): Buffer => Buffer.from(hkdfSync('sha256', secret, 'ralph', use, 32));
    this.id = derive('id').toString('hex', 0, 4);
    this.signing = derive('signing');
    this.sealing = derive('sealing');
  }

  static fromEnvironment(): TeamKey {
    const secret = process.env.RALPH_TEAM_KEY?.trim() ?? '';
    if (secret.length >= MIN_SECRET_LENGTH) return new TeamKey(secret);
    throw new UserError(
      secret
        ? `RALPH_TEAM_KEY has fewer than ${MIN_SECRET_LENGTH} characters.`
        : 'RALPH_TEAM_KEY is not set.',
      "Set it to your team's key or, for a new team, to what `openssl rand -hex 32` prints.",
    );
  }

  /** Encrypts and authenticates bytes. Decryption must give the same `purpose`. */
  encrypt(bytes: Uint8Array, purpose: string): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.sealing, nonce).setAAD(Buffer.from(purpose));
    return Buffer.concat([nonce, cipher.update(bytes), cipher.final(), cipher.getAuthTag()]);
  }

  /** Returns undefined unless the bytes were encrypted with this key and purpose. */
  decrypt(bytes: Uint8Array, purpose: string): Buffer | undefined {
    try {
      const decipher = createDecipheriv('aes-256-gcm', this.sealing, bytes.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAAD(Buffer.from(purpose)).setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    } catch {
      return undefined;
    }
  }

  /** Encrypts a value as compressed JSON. */
  async seal(value: object, purpose: string): Promise<Buffer> {
    return this.encrypt(await promisify(gzip)(JSON.stringify(value)), purpose);
  }

  /**
   * Reverses `seal`. Returns undefined if decryption fails, and throws if the value does not match the
   * schema.
   */
  async unseal<Value>(
    bytes: Uint8Array,
    purpose: string,
    schema: z.ZodType<Value>,
  ): Promise<Value | undefined> {
    const packed = this.decrypt(bytes, purpose);
    if (!packed) return undefined;
    const { data } = schema.safeParse(JSON.parse((await promisify(gunzip)(packed)).toString()));
    if (data !== undefined) return data;
    throw new UserError(
      'Another host has written data in a format that this version of ralph does not know.',
      'Use the same version on every host.',
    );
  }
}
