/** Whether a path is `folder` itself, or is inside it. Neither path may end with a slash. */
export const isWithin = (folder: string, path: string): boolean => `${path}/`.startsWith(`${folder}/`);

/** Whether a path is one of `paths`, or is inside a folder that is. */
export const isWithinAny = (paths: readonly string[], path: string): boolean =>
  paths.some((other) => isWithin(other, path));
