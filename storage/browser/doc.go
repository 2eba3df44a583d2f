// Package browser keeps records in a web browser's IndexedDB. It builds for
// js/wasm only, where Config.App chooses it.
//
// A commit is one transaction with strict durability. One tab at a time has a
// game's saves, by a Web Lock, which the browser frees however that tab ends.
package browser
