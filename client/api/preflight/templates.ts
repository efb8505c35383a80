import { join } from 'node:path';
import Mustache from 'mustache';
import { messageOf, UserError } from '../../../domain/errors.ts';
import { packageFile, readText } from '../../../workspace/files.ts';

/** Reads a role's prompt template from the project, or ralph's default if the project has none. */
export function readTemplate({ dir }: { dir: string }, role: string): string {
  const own = join(dir, '.ralph', 'templates', `${role}.md`);
  const template = readText(own) ?? readText(packageFile(`prompts/${role}.md`)) ?? '';
  try {
    Mustache.parse(template);
  } catch (error) {
    const offset = Number(/\d+$/.exec(messageOf(error))?.[0]);
    const line = template.slice(0, offset).split('\n').length;
    throw new UserError(
      `${own}:${line}: ${messageOf(error).replace(/ at \d+$/, '')}.`,
      'Correct the template, or delete it.',
    );
  }
  return template;
}
