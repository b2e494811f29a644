package policy

import "sync"

// Read is Parse for callers to whom a missing and a malformed document are alike: both are not known, and give nil.
// It remembers the texts that it read last, since a flap writes the same one or two over and over. It is safe for
// concurrent use.
func Read(text string) *Document {
	if text == "" {
		return nil
	}
	if d, found := recent.get(text); found {
		return d
	}
	d, _ := Parse(text) // a malformed text is remembered as nil
	recent.put(text, d)
	return d
}

// recent holds at most 4 MB of text, and the parsed forms take about three times as much again.
var recent = &cache{limit: 2 << 20}

// entryOverhead is charged for each text on top of its length, so that very short ones are bounded too.
const entryOverhead = 128

// cache maps texts to their documents, in two generations. When the young one reaches the limit it becomes the old
// one, and the old one is dropped. A text that is asked for moves back to the young one, so texts in use stay. This
// bounds bytes, where a library's LRU bounds entries, and a policy may be 100 bytes or 100 KB.
type cache struct {
	limit int // bytes of text in one generation

	mu         sync.Mutex
	young, old map[string]*Document
	youngBytes int
}

func (c *cache) get(text string) (*Document, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if d, found := c.young[text]; found {
		return d, true
	}
	d, found := c.old[text]
	if found {
		c.addLocked(text, d)
	}
	return d, found
}

func (c *cache) put(text string, d *Document) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addLocked(text, d)
}

func (c *cache) addLocked(text string, d *Document) {
	size := len(text) + entryOverhead
	if c.young == nil || c.youngBytes+size > c.limit {
		c.old = c.young
		c.young = map[string]*Document{}
		c.youngBytes = 0
	}
	c.young[text] = d
	c.youngBytes += size
}
