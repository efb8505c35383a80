export const discount = (cents, percent) => Math.round((cents * (100 - percent)) / 100);
