package preflight

import (
	"github.com/ralph-box/ralph-box/internal/hostnet/downloads"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// openDownloads returns nil if setup can fetch nothing from a registry.
func (b baseMaker) openDownloads() *downloads.Folder {
	if b.setup().IsEmpty() || len(b.Config.Network.Registries) == 0 {
		return nil
	}
	return downloads.Open(b.store.CacheDir(), b.project.checkout.CommonDir())
}

// closeDownloads keeps what setup fetched only if there is to be another try.
func (b baseMaker) closeDownloads(succeeded bool) {
	kept := b.downloads
	if kept == nil {
		return
	}
	if n := kept.Reused(); n > 0 {
		b.Report.Say("  setup reused %s of an earlier try", term.Count(n, "download", "downloads"))
	}
	lookingIntoFailure := b.visiting && kept.Earlier()
	if succeeded && !lookingIntoFailure {
		kept.Remove()
		return
	}
	kept.Leave()
	if n := kept.Held(); n > 0 {
		b.Report.Say("  keeping %s for the next try", term.Count(n, "download", "downloads"))
	}
}
