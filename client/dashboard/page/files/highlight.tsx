import { common, createLowlight } from 'lowlight';
import type { ComponentChild } from 'preact';

const lowlight = createLowlight(common);
lowlight.registerAlias({ bash: ['bats'], ini: ['cfg'], javascript: ['vue', 'svelte'] });
type Node = ReturnType<typeof lowlight.highlight>['children'][number];

/** Highlighting takes time in the square of a line's length in some languages. */
const LONGEST_LINE = 1000;

/** Each line of some code, as coloured elements. The language comes from the file's name. */
export function highlightLines(path: string, lines: readonly string[]): ComponentChild[] {
  const language = path.toLowerCase().split(/[./]/).at(-1) ?? '';
  if (!lowlight.registered(language) || lines.some((line) => line.length > LONGEST_LINE)) return [...lines];
  const result: ComponentChild[][] = [[]];
  const visit = (node: Node, kind: string | undefined): void => {
    if (node.type === 'element')
      for (const child of node.children) visit(child, String(node.properties.className).replaceAll(',', ' '));
    if (node.type !== 'text') return;
    for (const [index, text] of node.value.split('\n').entries()) {
      if (index > 0) result.push([]);
      result.at(-1)?.push(kind ? <span class={kind}>{text}</span> : text);
    }
  };
  for (const node of lowlight.highlight(language, lines.join('\n')).children) visit(node, undefined);
  return result;
}
