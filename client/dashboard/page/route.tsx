import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';

export interface Route {
  page?: string;
  task?: string;
  run?: string;
}

export const currentRoute = (): Route => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

const hashOf = (to: Route): string =>
  `#${new URLSearchParams(Object.entries({ run: currentRoute().run, ...to }).filter((entry): entry is [string, string] => !!entry[1]))}`;

/** Navigates to a route. Keeps the selected run unless the route names one. */
export function go(to: Route): void {
  location.hash = hashOf(to);
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => addEventListener('hashchange', () => setRoute(currentRoute())), []);
  return route;
}

interface LinkProps {
  to: Route;
  children: ComponentChildren;
  class?: string;
  label?: string;
  current?: boolean;
  title?: string;
}

/** Handles clicks itself, because an editor's panel would treat the href as an anchor in the page. */
export function Link({ to, children, label, current, ...rest }: LinkProps) {
  const onClick = (event: MouseEvent): void => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    go(to);
  };
  return (
    <a
      href={hashOf(to)}
      onClick={onClick}
      aria-label={label}
      aria-current={current ? 'page' : undefined}
      {...rest}
    >
      {children}
    </a>
  );
}
