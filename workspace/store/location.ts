// A checkout's id is made from its first path, and stays the same when the working tree is moved. Two files
// make that possible: a marker in the git directory, which moves with the working tree, and location.json in
// RALPH_HOME, which says where the working tree was last seen.
import { lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import * as z from 'zod';
import { slug } from '../../domain/text.ts';
import { JsonFile, replaceFile } from '../files.ts';
import type { Checkout } from './checkout.ts';
import { digest } from './digest.ts';
import type { Home } from './home.ts';
import { worktreeNameFor } from './worktrees-folder.ts';

const markerSchema = z.object({
  version: z.literal(1),
  id: z.string().regex(/^[^/.][^/]*$/),
  /** Of the git directory. A move within one file system keeps the inode, and a copy does not. */
  device: z.number(),
  inode: z.number(),
});
type Marker = z.infer<typeof markerSchema>;

const locationSchema = z.object({
  version: z.literal(1),
  root: z.string(),
  /** The working tree's first folder name, which its slots' worktrees keep. */
  name: z.string(),
});
type CheckoutLocation = z.infer<typeof locationSchema>;

const locationFile = (home: Home, id: string): JsonFile<CheckoutLocation> =>
  new JsonFile(home.path('checkouts', id, 'location.json'), locationSchema);

/** The marker file of a working tree, and where its git directory is on disk. Null outside a repository. */
function markerOf(root: string): ({ file: JsonFile<Marker> } & Pick<Marker, 'device' | 'inode'>) | null {
  const dotGit = join(root, '.git');
  const isLink = statSync(dotGit, { throwIfNoEntry: false })?.isFile();
  const linked = isLink && /^gitdir: (.+)/.exec(readFileSync(dotGit, 'utf8'))?.[1];
  const gitDir = linked ? resolve(root, linked) : dotGit;
  const stat = statSync(gitDir, { throwIfNoEntry: false });
  if (!stat?.isDirectory()) return null;
  return {
    file: new JsonFile(join(gitDir, 'ralph-checkout.json'), markerSchema),
    device: stat.dev,
    inode: stat.ino,
  };
}

/** The id of the checkout at `root`. If the working tree has been moved, its stored paths are updated first. */
export function locateCheckout(home: Home, root: string): string {
  const here = markerOf(root);
  const marker = here?.file.read();
  const last = marker && locationFile(home, marker.id).read();
  if (here && marker && last) {
    if (last.root === root) return marker.id;
    const isCopy =
      (here.device === marker.device && here.inode !== marker.inode) ||
      markerOf(last.root)?.file.read()?.id === marker.id;
    if (!isCopy) {
      relocate(home, marker.id, last, root);
      return marker.id;
    }
  }
  // The id for this path may belong to a working tree that has since moved away.
  for (let suffix = ''; ; suffix += '\0') {
    const id = `${slug(basename(root), 24)}-${digest(root + suffix, 8)}`;
    if ((locationFile(home, id).read()?.root ?? root) === root) return id;
  }
}

/** Writes the two files that let `locateCheckout` recognise the working tree after a move. */
export function rememberLocation({ home, root, main: { id } }: Checkout): void {
  const here = markerOf(root);
  if (!here) return;
  here.file.write({ version: 1, id, device: here.device, inode: here.inode });
  const location = locationFile(home, id);
  if (!location.read()) location.write({ version: 1, root, name: basename(root) });
}

export function firstFolderName({ home, root, main }: Checkout): string {
  return locationFile(home, main.id).read()?.name ?? basename(root);
}

/** supervisor.json keeps the old path, because that is how a supervisor from before the move is recognised. */
const NOT_RELOCATED = ['location.json', 'supervisor.json'];
/** In a slot, these folders hold the project's files or an agent's, not ralph's. */
const SLOT_CONTENTS = ['.aside', '.scratch', '.python'];

/** Replaces the old path in the checkout's files. location.json is written last, so a kill is harmless. */
function relocate(home: Home, id: string, last: CheckoutLocation, root: string): void {
  const rewrite = (path: string, change: (text: string) => string): void => {
    if (!lstatSync(path, { throwIfNoEntry: false })?.isFile()) return;
    const text = readFileSync(path, 'utf8');
    if (change(text) !== text) replaceFile(path, change(text));
  };
  const moved = (path: string): string =>
    `${path}/`.startsWith(`${last.root}/`) ? root + path.slice(last.root.length) : path;
  const inGitLink = (text: string): string => text.replace(/(?<=^gitdir: ).+/, moved);
  const inJson = (text: string): string => {
    try {
      return `${JSON.stringify(JSON.parse(text, (_, value) => (typeof value === 'string' ? moved(value) : value)))}\n`;
    } catch {
      // A power failure can cut a file short. Such a file is read as absent.
      return text;
    }
  };

  const worktreeNames = [last.name, worktreeNameFor(last.name)];
  const visit = (folder: string, depth: number): void => {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      // A slot's folder is slots/NAME.
      const inSlot = depth === 2;
      if (inSlot && worktreeNames.includes(entry.name)) rewrite(join(path, '.git'), inGitLink);
      else if (inSlot && entry.name === '.git-dir') rewrite(path, moved);
      else if (entry.isDirectory() && !SLOT_CONTENTS.includes(entry.name)) visit(path, depth + 1);
      else if (entry.name.endsWith('.json') && !NOT_RELOCATED.includes(entry.name)) rewrite(path, inJson);
    }
  };
  for (const scopeId of readdirSync(home.path('checkouts')).filter((name) => name.startsWith(id)))
    visit(home.path('checkouts', scopeId), 0);
  locationFile(home, id).write({ ...last, root });
}
