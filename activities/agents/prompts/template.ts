// Fills in a Mustache template from prompts/, and records what went into the prompt.
import Mustache from 'mustache';
import type { Template } from '../../../domain/agent/provider.ts';
import { trimPrompt } from '../../../domain/attempt/memory.ts';
import { packageFile, readText } from '../../../workspace/files.ts';
import { maskInstructions, maskStrings } from '../../../workspace/secrets/mask.ts';
import { sha256 } from '../../../workspace/store/digest.ts';
import type { RunContext } from '../../context.ts';

export interface Prompt {
  text: string;
  /** The check commands that the prompt names. */
  checks?: string[];
  /** For the evidence: the hashes of the template and of each value in it, and how many characters of each were cut. */
  assembly: {
    template: string;
    parts: Record<string, { hash: string; characters: number }>;
    omitted: Record<string, number>;
  };
}

/**
 * Templates quote an agent's text between fences of eight backticks, so no value may contain such a fence. A
 * prompt is plain text, so nothing is escaped as HTML.
 */
const escapeFences = (value: unknown): string =>
  String(value).replace(/`{8,}/g, (fence) => `[${fence.length} backticks]`);

export function fillTemplate(
  { spec }: RunContext,
  name: Template,
  whole: Record<string, unknown>,
  maxCharacters = Number.POSITIVE_INFINITY,
): Prompt {
  const template = spec.templates[name] ?? readText(packageFile(`prompts/${name}.md`)) ?? '';
  const { text, view, omitted } = trimPrompt(
    maskStrings(whole, maskInstructions),
    (some) => Mustache.render(maskInstructions(template), some, {}, { escape: escapeFences }),
    maxCharacters,
  );
  const parts = Object.entries(view).flatMap(([part, value]) => {
    const content = typeof value === 'string' ? value : JSON.stringify(value);
    return value ? [[part, { hash: sha256(content), characters: content.length }]] : [];
  });
  return { text, assembly: { template: sha256(template), parts: Object.fromEntries(parts), omitted } };
}
