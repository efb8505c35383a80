// Lays out JSON as Prettier and Biome do.
import { type Node, parseTree } from 'jsonc-parser';
import stringWidth from 'string-width';

export interface JsonLayout {
  useTabs: boolean;
  tabWidth: number;
  printWidth: number;
}

const USUAL_WIDTHS = [80, 100, 120];

const widthOf = (text: string): number => (/^[ -~]*$/.test(text) ? text.length : stringWidth(text));

/**
 * Formats valid JSON that has no comments. A list or an object is put on one line if it fits, except for an object
 * that has a line break before its first key, and a list of several objects.
 */
export function formatJson(text: string, { useTabs, tabWidth, printWidth }: JsonLayout): string {
  const eol = text.includes('\r\n') ? '\r\n' : '\n';
  const endOf = ({ offset, length }: Node): number => offset + length;
  const indent = (depth: number): string => (useTabs ? '\t' : ' '.repeat(tabWidth)).repeat(depth);

  /** The node on one line, or undefined if it must have several. */
  const inline = (node: Node): string | undefined => {
    const { type, offset, children } = node;
    if (!children) return text.slice(offset, endOf(node));
    const [first] = children;
    if (!first) return type === 'array' ? '[]' : '{}';
    const isTable = children.every((child) => child.type === first.type && (child.children?.length ?? 0) > 1);
    if (type === 'array' && children.length > 1 && isTable) return undefined;
    if (type === 'object' && text.slice(offset, first.offset).includes('\n')) return undefined;
    const parts = children.map(inline);
    if (parts.includes(undefined)) return undefined;
    if (type === 'property') return parts.join(': ');
    return type === 'array' ? `[${parts.join(', ')}]` : `{ ${parts.join(', ')} }`;
  };

  /** `taken` is the width of the key and the comma that share the node's line. */
  const print = (node: Node, depth: number, taken: number): string => {
    const { type, children = [] } = node;
    const [key, value] = children;
    if (type === 'property' && key && value) {
      const label = `${inline(key)}: `;
      return label + print(value, depth, taken + widthOf(label));
    }
    const line = inline(node);
    if (
      line !== undefined &&
      (children.length === 0 || depth * tabWidth + taken + widthOf(line) <= printWidth)
    )
      return line;
    const lines = children.map((child, index) => {
      const next = children[index + 1];
      const blankLine = next && /\n\s*\n/.test(text.slice(endOf(child), next.offset)) ? eol : '';
      return `${indent(depth + 1)}${print(child, depth + 1, next ? 1 : 0)}${next ? ',' : ''}${eol}${blankLine}`;
    });
    const [open, close] = type === 'array' ? '[]' : '{}';
    return `${open}${eol}${lines.join('')}${indent(depth)}${close}`;
  };

  const root = parseTree(text);
  return root ? print(root, 0, 0) + eol : text;
}

/** Formats an edited text if the text was formatted before the edit. Otherwise, returns the edited text as it is. */
export function keepJsonFormatted(before: string, edited: string): string {
  // The usual edit, from "todo" to "done", moves nothing.
  if (edited.length === before.length) return edited;
  const [indent = '  '] = /^(?:\t| +)/m.exec(before) ?? [];
  const useTabs = indent === '\t';
  const layout = USUAL_WIDTHS.map((printWidth) => ({
    useTabs,
    tabWidth: useTabs ? 2 : indent.length,
    printWidth,
  })).find((one) => formatJson(before, one) === before);
  return layout ? formatJson(edited, layout) : edited;
}
