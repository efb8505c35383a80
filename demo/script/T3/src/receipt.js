import { discount } from './discount.js';
import { money } from './money.js';
import { subtotal } from './subtotal.js';

export const receipt = (items, percent) => `Total: ${money(discount(subtotal(items), percent))}`;
