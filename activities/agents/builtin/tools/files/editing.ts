import { basename, dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { pathOf } from '../../../../../domain/agent/conversation/arguments.ts';
import { knowledgeOf } from '../../../../../domain/agent/conversation/known-files.ts';
import { isTurn } from '../../../../../domain/agent/conversation/state.ts';
import { plural } from '../../../../../domain/text.ts';
import { requireSecretsKept, unmaskForFile } from '../secret-marks.ts';
import { path, type ToolContext, ToolError, type ToolOutput, tool } from '../tool.ts';
import { openTextFile, resolveToolPath, statOf, type TextFile } from './access.ts';
import { applyChange } from './apply-change.ts';
import { encodeFile, requireAscii } from './encoding.ts';
import { withoutCopiedNumbers } from './line-numbers.ts';
import { linesOf } from './reading.ts';
import { applyReplacement, type Replacement, withLineEndsOf } from './replace.ts';

const replacement = {
  old_string: z
    .string()
    .min(
      1,
      'is empty. To add text, replace a line with itself and that text. To create a file, use write_file',
    )
    .describe('The text to replace, exactly, without line numbers'),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
};

/** Says why the model must not discard a file's contents, unless it has seen all of them. */
function whyUnknown({ conversation, spec }: ToolContext, file: TextFile, given: string): string | undefined {
  const known = knowledgeOf(conversation.state.items, file.path, file.digest);
  // In a run, git has the file's earlier contents, and the result is verified before it lands.
  if (known.kind === 'whole' || !file.text.trim() || (known.kind === 'unread' && !spec.attended))
    return undefined;
  const orEdit = 'or change only a part of it with edit_file';
  if (known.kind === 'part')
    return `You have read only part of ${given}. Read the rest with read_file from offset ${known.from}, ${orEdit}. A line that ends in … was shortened: read that line with limit 1.`;
  return known.kind === 'stale'
    ? `${given} has changed since you read it. Read it again with read_file and keep those changes, ${orEdit}.`
    : `${given} exists, and its text is not in your context. First read all of it with read_file, ${orEdit}.`;
}

function edit(ctx: ToolContext, path: string, edits: readonly Replacement[]): ToolOutput {
  return applyChange(ctx, resolveToolPath(ctx.area, path), () => {
    const file = openTextFile(ctx.area, path);
    const text = edits.reduce((text, given, index) => {
      try {
        const [old_string = '', new_string = ''] = [given.old_string, given.new_string].map((part) =>
          unmaskForFile(ctx, part, file.text),
        );
        const one = { ...given, old_string, new_string };
        if (file.encoding === 'unknown') requireAscii(one, path);
        return applyReplacement(text, one);
      } catch (error) {
        if (edits.length === 1 || !(error instanceof ToolError)) throw error;
        throw new ToolError(`No edit was made, because of edit ${index + 1}: ${error.message}`);
      }
    }, file.text);
    return {
      contents: encodeFile(text, file.encoding, path),
      editOf: file.digest,
      output: `Made ${plural(edits.length, 'edit')} in ${path}.`,
    };
  });
}

export const edit_file = tool(
  'Replaces a piece of text that occurs once in a file.',
  { path, ...replacement },
  ({ path, ...one }, ctx) => edit(ctx, path, [one]),
);

export const edit_file_multi = tool(
  'Makes several replacements like edit_file in one file, in order. If one fails, none is made.',
  { path, edits: z.array(z.object(replacement)).min(1).max(200) },
  ({ path, edits }, ctx) => edit(ctx, path, edits),
);

export const write_file = tool(
  'Creates a file and its folders. Also overwrites a file, once you have read all of it.',
  { path, content: z.string() },
  ({ path, content }, ctx) => {
    const real = resolveToolPath(ctx.area, path);
    return applyChange(ctx, real, () => {
      const output = `Wrote ${plural(linesOf(content).length, 'line')} to ${path}.`;
      if (!statOf(real)) return { contents: Buffer.from(unmaskForFile(ctx, content, '')), output };
      const file = openTextFile(ctx.area, path);
      if (file.encoding === 'unknown')
        throw new ToolError(
          `${path} is not UTF-8, and its encoding is unknown, so that would damage it. Change its ASCII parts with edit_file, or use a command.`,
        );
      const restored = withoutCopiedNumbers(unmaskForFile(ctx, content, file.text), file.text);
      const text = withLineEndsOf(
        file.text,
        file.encoding === 'UTF-8' ? restored : restored.replace(/^\uFEFF/, ''),
      );
      const refusal = text !== file.text && whyUnknown(ctx, file, path);
      if (refusal) throw new ToolError(`Nothing was written. ${refusal}`);
      requireSecretsKept(file.text, text);
      return { contents: encodeFile(text, file.encoding, path), output };
    });
  },
);

/** Whether the last reply, or the one before it, has a write_file call for this file that has not succeeded. */
function isBeingRewritten({ conversation, area }: ToolContext, real: string): boolean {
  return conversation.state.items
    .filter(isTurn)
    .slice(-2)
    .flatMap(({ calls }) => calls)
    .filter(({ name, result }) => name === 'write_file' && result?.effect !== 'edited')
    .some(({ input }) => resolve(area.cwd, pathOf(input)) === real);
}

/**
 * Deleting an unread file is allowed, because the model means to lose its contents. It is refused if the file
 * has changed since the model saw it, or as a way around the rules of write_file.
 */
function requireDeletable(ctx: ToolContext, real: string, given: string): void {
  let file: TextFile;
  try {
    file = openTextFile(ctx.area, given);
  } catch {
    // The model cannot read a binary or very large file.
    return;
  }
  const { kind } = knowledgeOf(ctx.conversation.state.items, relative(ctx.area.root, real), file.digest);
  const refusal = (kind === 'stale' || isBeingRewritten(ctx, real)) && whyUnknown(ctx, file, given);
  if (refusal) throw new ToolError(`Nothing was deleted. ${refusal}`);
}

export const delete_file = tool('Deletes one file.', { path }, ({ path }, ctx) => {
  // Delete a symlink itself, not its target.
  const full = resolve(ctx.area.cwd, path);
  const real =
    statOf(full)?.isSymbolicLink() && basename(full).toLowerCase() !== '.git'
      ? join(resolveToolPath(ctx.area, dirname(full)), basename(full))
      : resolveToolPath(ctx.area, path);
  return applyChange(ctx, real, () => {
    if (statOf(real)?.isDirectory() !== false)
      throw new ToolError(`${path} is not a file. Look at its folder with list_dir.`);
    if (statOf(real)?.isFile()) requireDeletable(ctx, real, path);
    return { contents: null, output: `Deleted ${path}.` };
  });
});
