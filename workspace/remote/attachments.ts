// The parts of an attempt's unlanded work that are not in its commit. They travel in the same encrypted message.
import { readFileSync, statSync } from 'node:fs';
import * as z from 'zod';
import { gitlinksIn } from '../git/changes.ts';
import type { Git } from '../git/git.ts';
import { updateOwnRef } from '../git/locks.ts';
import { LfsStore } from '../git/special-files/lfs.ts';
import { secretsInContents } from '../secrets/contents.ts';

export const attachmentsSchema = z.object({
  /** The content of the work's LFS files, by id. */
  lfs: z.record(z.string().regex(/^[\da-f]{64}$/), z.string()),
  /** The refused work in submodules. `suffix` is what follows the attempt's ref in the name of the work's ref. */
  submodules: z.array(
    z.object({
      suffix: z.string().regex(/^-[\w.-]+$/),
      commit: z.string().regex(/^[\da-f]+$/),
      pack: z.string(),
    }),
  ),
});
type Attachments = z.infer<typeof attachmentsSchema>;

/** Collects the attachments of the work under `ref`. Those that hold a secret, or exceed `maxBytes`, stay on this host. */
export async function collectAttachments(
  git: Git,
  { ref, commit, base }: { ref: string; commit: string; base: string },
  maxBytes: number,
): Promise<Attachments> {
  const attachments: Attachments = { lfs: {}, submodules: [] };
  let room = maxBytes;
  const store = await LfsStore.of(git);
  for (const id of await store.idsIn([commit, `^${base}`])) {
    const { size } = statSync(store.fileOf(id));
    const content = size <= room && readFileSync(store.fileOf(id));
    if (!content || secretsInContents(content).length > 0) continue;
    room -= size;
    attachments.lfs[id] = content.toString('base64');
  }
  const rows = await git.run(['for-each-ref', '--format=%(objectname) %(refname)', `${ref}-submodule-*`]);
  for (const [, tip = '', name = ''] of rows.matchAll(/^(\w+) (.+)$/gm)) {
    if (Number(await git.run(['rev-list', '--objects', '--disk-usage', tip])) > room) continue;
    const published = (await gitlinksIn(git, base)).values();
    const log = ['log', '--patch', '--unified=0', '--format=%B', '--no-textconv', '--ignore-missing', tip];
    if (secretsInContents(await git.bytes([...log, '--not', ...published, '--'])).length > 0) continue;
    const pack = await git.bytes(['pack-objects', '--revs', '--stdout', '--quiet'], { input: `${tip}\n` });
    room -= pack.length;
    attachments.submodules.push({
      suffix: name.slice(ref.length),
      commit: tip,
      pack: pack.toString('base64'),
    });
  }
  return attachments;
}

export async function restoreAttachments(
  git: Git,
  ref: string,
  { lfs, submodules }: Attachments,
): Promise<void> {
  const store = await LfsStore.of(git);
  for (const [id, content] of Object.entries(lfs)) store.add(id, Buffer.from(content, 'base64'));
  for (const { suffix, commit, pack } of submodules) {
    await git.run(['index-pack', '--stdin'], { input: Buffer.from(pack, 'base64') });
    await updateOwnRef(git, ref + suffix, commit);
  }
}
