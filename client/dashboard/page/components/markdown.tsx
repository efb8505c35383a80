// Renders Markdown as elements, so that no text of a plan is ever read as HTML.
import MarkdownIt from 'markdown-it';
import { type ComponentChild, createElement } from 'preact';
import { useMemo } from 'preact/hooks';
import { ExternalLink } from './basic.tsx';

const parser = new MarkdownIt().disable('image');
type Token = ReturnType<typeof parser.parse>[number];

function leaf({ type, content, children, tag }: Token): ComponentChild {
  if (type === 'inline') return elementsOf(children ?? []);
  if (type === 'code_inline') return <code>{content}</code>;
  if (type === 'fence' || type === 'code_block') return <pre>{content}</pre>;
  if (type === 'softbreak') return ' ';
  return tag ? createElement(tag, {}) : content;
}

function container(opening: Token, children: ComponentChild[]): ComponentChild {
  if (opening.hidden) return children;
  if (opening.tag === 'a')
    return <ExternalLink url={String(opening.attrGet('href'))}>{children}</ExternalLink>;
  // The page has the first three levels of headings.
  return createElement(/^h\d$/.test(opening.tag) ? 'h4' : opening.tag, {}, children);
}

function elementsOf(tokens: readonly Token[]): ComponentChild[] {
  const top: ComponentChild[] = [];
  const open: { token: Token; children: ComponentChild[] }[] = [];
  for (const token of tokens) {
    if (token.nesting > 0) open.push({ token, children: [] });
    else {
      const closed = token.nesting < 0 ? open.pop() : undefined;
      (open.at(-1)?.children ?? top).push(closed ? container(closed.token, closed.children) : leaf(token));
    }
  }
  return top;
}

export function Markdown({ text }: { text: string }) {
  return <div class="markdown">{useMemo(() => elementsOf(parser.parse(text, {})), [text])}</div>;
}
