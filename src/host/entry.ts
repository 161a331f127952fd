// One bundle is both the tool host and, when git starts it, the filter for LFS files.
if (process.argv[2] === "lfs-filter") void import("./lfs/filter.ts").then(({ serveFilter }) => serveFilter());
else void import("./main.ts");
