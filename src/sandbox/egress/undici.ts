// In the bundle, a CommonJS package that is imported lazily has no named exports. This module keeps them.
export { Agent, fetch, ProxyAgent } from "undici";
