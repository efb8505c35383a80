/** Whether a path is one of `paths`, or is inside a folder that is. */
export function isWithin(paths: readonly string[], path: string): boolean {
  return paths.some((other) => path === other || path.startsWith(`${other}/`));
}
