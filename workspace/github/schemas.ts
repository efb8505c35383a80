import * as z from 'zod';
import type { Author } from '../../domain/forge/forge.ts';

export const time = z.string().transform(Date.parse).pipe(z.number());

/** GitHub gives null, or leaves the field out, for empty text. */
export const optionalText = z
  .string()
  .nullish()
  .transform((text) => text ?? '');

/** GitHub gives null, or the account `ghost`, for an account that has been deleted. */
export const author = z
  .object({ login: z.string(), type: optionalText })
  .nullish()
  .transform((user): Author | null =>
    user && user.login !== 'ghost' ? { login: user.login, isBot: user.type === 'Bot' } : null,
  );
