export const discount = (cents, percent) => (cents * (100 - percent)) / 100;
