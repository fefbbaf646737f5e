package worker

import (
	"bytes"
	"fmt"
	"image"
	_ "image/jpeg" // for DecodeConfig
	_ "image/png"

	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	maxScreenshots = 8 // a pass
	maxScreenshot  = 2 << 20
	maxPixels      = 40_000_000
)

// keepScreenshots stores the pictures among the files, under names of the host's choosing.
func (p *pass) keepScreenshots(files []sandbox.File) {
	for _, f := range files {
		if !loopfile.Under(f.Path, brief.ScreenshotDir) || len(f.Data) == 0 {
			continue
		}
		format, kept := pictureFormat(f.Data), len(p.record.Screenshots)
		if format == "" || kept == maxScreenshots {
			p.note("%s was not kept: a pass may leave %d PNG or JPEG pictures of up to %d MiB",
				f.Path, maxScreenshots, maxScreenshot>>20)
			continue
		}
		name := fmt.Sprintf("screenshots/pass-%d-%d.%s", p.Task.Pass, kept+1, format)
		if err := p.Files.Save(name, f.Data); err == nil {
			p.record.Screenshots = append(p.record.Screenshots, name)
		}
	}
}

// pictureFormat is png or jpeg for a picture of modest size, and otherwise "".
func pictureFormat(data []byte) string {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	known := format == "png" || format == "jpeg"
	if err != nil || !known || len(data) > maxScreenshot || int64(size.Width)*int64(size.Height) > maxPixels {
		return ""
	}
	return format
}
