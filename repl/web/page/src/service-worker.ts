// Serves the site from a cache when the network fails.
import { fetchCourse, getCourseFileUrl } from "./course";

declare const self: ServiceWorkerGlobalScope;
/** Both are defined by build.mjs. A new version makes the browser install this worker again. */
declare const SITE_FILES: string[];
declare const SITE_VERSION: string;

const CACHE_PREFIX = `priori ${self.registration.scope} `;
const CACHE_NAME = CACHE_PREFIX + SITE_VERSION;

async function fillCache(): Promise<void> {
  const [cache, course] = await Promise.all([caches.open(CACHE_NAME), fetchCourse()]);
  const urls = ["./", "course.json", ...SITE_FILES, ...course.files.map(getCourseFileUrl)];
  await cache.addAll(urls.map((url) => new Request(url, { cache: "no-cache" })));
  await self.skipWaiting();
}

async function deleteOldCaches(): Promise<void> {
  for (const name of await caches.keys())
    if (name.startsWith(CACHE_PREFIX) && name !== CACHE_NAME) await caches.delete(name);
  await self.clients.claim();
}

async function respond(event: FetchEvent): Promise<Response> {
  const { request } = event;
  try {
    const response = await fetch(request);
    // An instructor may publish new lessons without a new version of the program.
    if (response.ok && request.url.startsWith(`${self.registration.scope}course`)) {
      const copy = response.clone();
      event.waitUntil(caches.open(CACHE_NAME).then((cache) => cache.put(request, copy)));
    }
    return response;
  } catch {
    const options = { cacheName: CACHE_NAME, ignoreSearch: true, ignoreVary: true };
    return (await caches.match(request, options)) ?? Response.error();
  }
}

self.addEventListener("install", (event) => event.waitUntil(fillCache()));
self.addEventListener("activate", (event) => event.waitUntil(deleteOldCaches()));
self.addEventListener("fetch", (event) => {
  if (event.request.url.startsWith(self.registration.scope)) event.respondWith(respond(event));
});
