// Package journal is an append-only file of records that survives being cut at any byte.
//
// Each record is one line: its length in decimal, a space, a checksum of eight
// hex digits, a space, and the record. The checksum is a CRC-32C that carries on
// from the line before, so a line that is removed or moved is noticed too.
package journal

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"strconv"
)

// DamageError reports a bad record, other than a torn last one.
type DamageError struct {
	Path string
	Line int
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("the journal %s is damaged at line %d, so what the run did cannot be known from it",
		e.Path, e.Line)
}

func checksum(previous uint32, record []byte) uint32 {
	return crc32.Update(previous, crc32.MakeTable(crc32.Castagnoli), record)
}

func frame(previous uint32, record []byte) ([]byte, uint32) {
	sum := checksum(previous, record)
	return fmt.Appendf(nil, "%d %08x %s\n", len(record), sum, record), sum
}

// contents is the whole records at the start of a file.
type contents struct {
	records [][]byte
	text    []byte
	sum     uint32
}

// parse drops a torn last record, and refuses damage anywhere else.
func parse(path string, data []byte) (contents, error) {
	var c contents
	for len(c.text) < len(data) {
		rest := data[len(c.text):]
		record := claimed(rest)
		line, sum := frame(c.sum, record)
		if bytes.HasPrefix(rest, line) {
			end := len(c.text) + len(line)
			c = contents{append(c.records, record), data[:end:end], sum}
			continue
		}
		end := bytes.IndexByte(rest, '\n')
		linesFollow := end >= 0 && end < len(rest)-1
		lostItsNewline := len(rest) > len(line) && bytes.HasPrefix(rest, line[:len(line)-1]) && end >= 0
		// A power cut leaves a line short, or with a hole of zeros. A whole one may have been acted on.
		whole := end >= 0 && !bytes.Contains(rest, []byte{0})
		if linesFollow || lostItsNewline || whole {
			return c, &DamageError{Path: path, Line: len(c.records) + 1}
		}
		break
	}
	return c, nil
}

// Salvage returns the sound records at the start of a journal's text, and that much of the text.
func Salvage(text []byte) (records [][]byte, sound []byte) {
	c, _ := parse("", text) // what follows damage is what it gives up
	return c.records, c.text
}

// claimed returns the bytes that the line at the start of data says are its record.
func claimed(data []byte) []byte {
	fields := bytes.SplitN(data, []byte(" "), 3)
	if len(fields) < 3 {
		return nil
	}
	length, err := strconv.Atoi(string(fields[0]))
	if err != nil || length < 0 || length > len(fields[2]) {
		return nil
	}
	return fields[2][:length]
}
