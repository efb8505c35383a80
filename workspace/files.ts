import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type * as z from 'zod';
import { codeOf, UserError } from '../domain/errors.ts';
import { isWithin } from '../domain/paths.ts';

/** A path does not hold the text file that ralph expected. An agent's work can cause this. */
class FileError extends UserError {
  override readonly name = 'FileError';
}

/**
 * The path of a file that ships with ralph. This module is one folder below the package root, in the source
 * and in dist/.
 */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}

export function readIfPresent(path: string): Buffer | null {
  try {
    return readFileSync(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return null;
    if (codeOf(error) === 'EISDIR') throw new FileError(`${path} is a folder.`, 'Name a file.');
    throw error;
  }
}

// Decoding is strict and keeps the BOM, because ralph writes these texts back and must not damage them.
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

export function decodeText(bytes: Uint8Array, name: string): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new FileError(`${name} is not UTF-8 text.`, 'Save it as UTF-8.');
  }
}

export function readText(path: string): string | null {
  const bytes = readIfPresent(path);
  return bytes && decodeText(bytes, path);
}

let requiredFolder: string | undefined;

/** From now on `makeFolder` fails, rather than create this folder again after it has been moved or deleted. */
export function neverRecreate(folder: string): void {
  requiredFolder = folder;
}

/** Creates an owner-only folder, and any missing folders above it. */
export function makeFolder(path: string): void {
  if (requiredFolder && isWithin(requiredFolder, path) && !existsSync(requiredFolder))
    throw new Error(`${requiredFolder} has been moved or deleted.`);
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Moves a folder, even to another disk. */
export function moveFolder(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error;
    cpSync(from, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    rmSync(from, { recursive: true, force: true });
  }
}

/** Replaces one of ralph's own files atomically, so that a reader never sees a partial file. */
export function replaceFile(path: string, contents: string | Uint8Array, mode = 0o600): void {
  makeFolder(dirname(path));
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, contents, { mode });
  renameSync(draft, path);
}

/** One of ralph's own JSON files, validated by a schema when it is read. */
export class JsonFile<Value> {
  constructor(
    readonly path: string,
    private readonly schema: z.ZodType<Value>,
  ) {}

  /** Returns null if the file is missing, or was truncated by a power failure. */
  read(): Value | null {
    const bytes = readIfPresent(this.path);
    return bytes && this.parse(bytes.toString());
  }

  protected parse(text: string): Value | null {
    let data: unknown;
    try {
      data = JSON.parse(text);
    } catch {
      return null;
    }
    // `jitless`, because compiling a schema takes far longer than validating one small file.
    const parsed = this.schema.safeParse(data, { jitless: true });
    if (parsed.success) return parsed.data;
    throw new UserError(
      `${this.path} is in a format that this version of ralph does not know.`,
      'Upgrade ralph, or delete that file.',
    );
  }

  write(value: Value): void {
    replaceFile(this.path, `${JSON.stringify(value)}\n`);
  }
}
