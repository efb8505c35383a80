import { createRequire } from 'node:module';
import { extname } from 'node:path';
import type { Language, Node, Parser } from '@vscode/tree-sitter-wasm';
import { oneLine } from '../../../domain/text.ts';
import { packageFile } from '../../../workspace/files.ts';

export interface CodeSymbol {
  name: string;
  /** The enclosing declaration, such as a method's class. */
  owner: string | null;
  /** Its first line of code. */
  signature: string;
  line: number;
  /** The first and last lines of the declaration, including its decorators. */
  from: number;
  to: number;
  depth: number;
}

const SCRIPT = `function_declaration generator_function_declaration class_declaration method_definition variable_declarator field_definition assignment_expression pair`;
const TYPED = `${SCRIPT} public_field_definition abstract_class_declaration abstract_method_signature interface_declaration type_alias_declaration enum_declaration function_signature method_signature internal_module`;

/** For each grammar: its file extensions, and the node types that are declarations. */
const GRAMMARS: Record<string, [extensions: string, declarations: string]> = {
  javascript: ['js jsx mjs cjs', SCRIPT],
  typescript: ['ts mts cts', TYPED],
  tsx: ['tsx', TYPED],
  python: ['py pyi', 'function_definition class_definition'],
  go: ['go', 'function_declaration method_declaration type_spec type_alias const_spec'],
  rust: [
    'rs',
    'function_item function_signature_item struct_item enum_item union_item trait_item impl_item mod_item type_item const_item static_item macro_definition',
  ],
  java: [
    'java',
    'class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration method_declaration constructor_declaration',
  ],
};

const BY_EXTENSION = new Map<string, string>(
  Object.entries(GRAMMARS).flatMap(([grammar, [extensions]]) =>
    extensions.split(' ').map((one) => [`.${one}`, grammar] as const),
  ),
);

export const canOutline = (path: string): boolean => BY_EXTENSION.has(extname(path));

type Runtime = { parser: Parser; Language: typeof Language };
let runtime: Promise<Runtime> | undefined;
const languages = new Map<string, Promise<Language>>();

/** Loads tree-sitter. It is not bundled, because it looks for its WebAssembly file next to its own script. */
async function loadRuntime(): Promise<Runtime> {
  const library: typeof import('@vscode/tree-sitter-wasm') = createRequire(import.meta.url)(
    packageFile('dist/tree-sitter/tree-sitter.cjs'),
  );
  await library.Parser.init();
  return { parser: new library.Parser(), Language: library.Language };
}

const isFunction = (node: Node): boolean =>
  /function|class/.test((node.childForFieldName('value') ?? node.childForFieldName('right'))?.type ?? '');

/**
 * Whether a declaration belongs in an outline. A variable must be top-level or a function; a field or
 * property must be a function.
 */
function isListed(node: Node): boolean {
  if (/field_definition$|^pair$|^assignment/.test(node.type)) return isFunction(node);
  if (node.type !== 'variable_declarator') return true;
  const named = node.childForFieldName('name')?.type === 'identifier';
  return (
    named && (isFunction(node) || /^(?:program|export_statement)$/.test(node.parent?.parent?.type ?? ''))
  );
}

function nameOf(node: Node): string | undefined {
  const [named] = ['name', 'property', 'key', 'left', 'type'].flatMap(
    (field) => node.childForFieldName(field) ?? [],
  );
  return named?.text.replace(/<.*/s, '').split(/\.|::/).at(-1);
}

/** Lists a file's declarations in order. The file must satisfy `canOutline`. */
export async function outline(path: string, text: string): Promise<CodeSymbol[]> {
  const grammar = BY_EXTENSION.get(extname(path)) ?? '';
  runtime ??= loadRuntime();
  const { parser, Language } = await runtime;
  const language =
    languages.get(grammar) ?? Language.load(packageFile(`dist/tree-sitter/tree-sitter-${grammar}.wasm`));
  languages.set(grammar, language);
  const loaded = await language;
  const tree = parser.setLanguage(loaded).parse(text);
  try {
    const lines = text.split('\n');
    const open: { name: string; end: number }[] = [];
    return (tree?.rootNode.descendantsOfType(GRAMMARS[grammar]?.[1].split(' ') ?? []) ?? []).flatMap(
      (node) => {
        const name = node && isListed(node) && nameOf(node);
        if (!name) return [];
        while ((open.at(-1)?.end ?? Number.POSITIVE_INFINITY) <= node.startIndex) open.pop();
        const receiver = node.childForFieldName('receiver')?.text.match(/(\w+)(?:\[.*\])?\s*\)$/)?.[1];
        const owner = receiver ?? open.at(-1)?.name ?? null;
        const row = (node.childForFieldName('name') ?? node).startPosition.row;
        const whole =
          grammar === 'python' && node.parent?.type === 'decorated_definition' ? node.parent : node;
        const depth = open.push({ name, end: node.endIndex }) - 1;
        const [from, to] = [whole.startPosition.row + 1, node.endPosition.row + 1];
        return { name, owner, signature: oneLine(lines[row] ?? '', 160), line: row + 1, from, to, depth };
      },
    );
  } finally {
    tree?.delete();
  }
}
