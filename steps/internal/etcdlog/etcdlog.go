// Package etcdlog reads where a member's write-ahead log ends, which a member with no quorum may not tell.
//
// A segment of the log is a row of frames, and then zeros. A frame is eight bytes for its length and padding, and a
// record in protobuf: a type, the CRC-32C of all data so far, and data. That is so from etcd 3.0 to 3.7.
package etcdlog

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
)

// The types of records.
const (
	metadataRecord = iota + 1
	entryRecord
	stateRecord
	crcRecord
	snapshotRecord
)

const (
	headerSize = 8
	// largestRecord is far above any request that etcd takes.
	largestRecord = 1 << 30
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Position is that of an entry. Raft elects a member only if none of a majority has a later one.
type Position struct{ Term, Index uint64 }

// Compare orders positions as Raft does.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Term, other.Term), cmp.Compare(p.Index, other.Index))
}

// Segment is what one file of the log says.
type Segment struct {
	ClusterID uint64
	Last      Position // zero if the file has no entry
	// Snapshot is the latest that the member has made, or has been sent in place of the entries up to it.
	Snapshot Position
	Size     int64 // of its sound frames

	term, vote uint64
	crc        uint32
}

// Read passes over a last record that is torn, as a crash leaves one. Any other damage is an error.
func Read(r io.Reader) (Segment, error) {
	var s Segment
	for {
		frame, record, err := readFrame(r)
		if record == nil {
			return s, err
		}
		if s.take(parse(record)) {
			s.Size += frame
			continue
		}
		if _, next, err := readFrame(r); next == nil {
			return s, err
		}
		return s, fmt.Errorf("it is damaged at byte %d", s.Size)
	}
}

// readFrame returns no record at the end.
func readFrame(r io.Reader) (size int64, record []byte, err error) {
	var header uint64
	if err := binary.Read(r, binary.LittleEndian, &header); err != nil || header == 0 {
		return 0, nil, unlessEnd(err)
	}
	length, padding := header&(1<<56-1), header>>56&7
	if length > largestRecord {
		return 0, nil, errors.New("it has a record of an impossible size")
	}
	frame, err := io.ReadAll(io.LimitReader(r, int64(length+padding)))
	if err != nil || uint64(len(frame)) < length+padding {
		return 0, nil, err
	}
	return headerSize + int64(len(frame)), frame[:length], nil
}

func unlessEnd(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

// take reports whether a record is sound.
func (s *Segment) take(record message) bool {
	recordType, sum := record.numbers[1], uint32(record.numbers[2])
	if recordType == crcRecord && record.whole {
		s.crc = sum
		return true
	}
	if !record.whole || recordType == 0 || crc32.Update(s.crc, castagnoli, record.bytes) != sum {
		return false
	}
	s.crc = sum
	switch data := parse(record.bytes).numbers; recordType {
	case metadataRecord:
		s.ClusterID = data[2]
	case entryRecord: // which replaces any from its index on
		s.Last = Position{Term: data[2], Index: data[3]}
	case stateRecord:
		s.term, s.vote = data[1], data[2]
	case snapshotRecord:
		s.Snapshot = Position{Term: data[2], Index: data[1]}
	}
	return true
}

// Commit returns the frame that, written at Size, marks the entries up to last as committed.
func (s Segment) Commit(last Position) []byte {
	state := appendNumber(nil, 1, max(s.term, last.Term))
	state = appendNumber(state, 2, s.vote)
	state = appendNumber(state, 3, last.Index)

	record := appendNumber(nil, 1, stateRecord)
	record = appendNumber(record, 2, uint64(crc32.Update(s.crc, castagnoli, state)))
	record = protowire.AppendBytes(protowire.AppendTag(record, 3, protowire.BytesType), state)

	header := uint64(len(record))
	padding := -header % headerSize
	if padding > 0 {
		header |= (0x80 | padding) << 56
	}
	frame := append(binary.LittleEndian.AppendUint64(nil, header), record...)
	return append(frame, make([]byte, padding)...)
}

func appendNumber(to []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(to, field, protowire.VarintType), value)
}

// message is enough for those of the log, which have a few numbers and at most one run of bytes.
type message struct {
	numbers [5]uint64 // by field
	bytes   []byte
	whole   bool
}

func parse(data []byte) (m message) {
	for len(data) > 0 {
		field, wireType, size := protowire.ConsumeField(data)
		if size < 0 {
			return m
		}
		value := data[protowire.SizeTag(field):size]
		if wireType == protowire.BytesType {
			m.bytes, _ = protowire.ConsumeBytes(value)
		} else if int(field) < len(m.numbers) {
			m.numbers[field], _ = protowire.ConsumeVarint(value)
		}
		data = data[size:]
	}
	m.whole = true
	return m
}
