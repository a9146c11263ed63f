package etcdlog

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

// writer makes a segment. The script tests and the lab hold this package to etcd's own.
type writer struct {
	text []byte
	crc  uint32
}

func (w *writer) add(recordType uint64, numbers ...uint64) {
	var data []byte
	for i, number := range numbers {
		data = appendNumber(data, protowire.Number(i+1), number)
	}
	w.crc = crc32.Update(w.crc, castagnoli, data)
	record := appendNumber(appendNumber(nil, 1, recordType), 2, uint64(w.crc))
	record = protowire.AppendBytes(protowire.AppendTag(record, 3, protowire.BytesType), data)
	w.text = append(binary.LittleEndian.AppendUint64(w.text, uint64(len(record))), record...)
}

func sample() (text []byte, beforeLast int) {
	w := writer{crc: 77}
	w.add(crcRecord)
	w.add(metadataRecord, 5, 9)
	w.add(entryRecord, 0, 2, 10)
	w.add(entryRecord, 0, 2, 11)
	w.add(stateRecord, 4, 5, 9)
	beforeLast = len(w.text)
	w.add(entryRecord, 0, 3, 10)
	return w.text, beforeLast
}

func TestALaterTermReplacesEntries(t *testing.T) {
	text, _ := sample()
	got, err := Read(bytes.NewReader(append(text, make([]byte, 100)...)))
	if err != nil || got.Last != (Position{3, 10}) || got.ClusterID != 9 || got.Size != int64(len(text)) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got.Last.Compare(Position{2, 11}) <= 0 {
		t.Error("a longer log of an earlier term comes first")
	}
}

func TestATornEndIsLeftOut(t *testing.T) {
	text, beforeLast := sample()
	for cut := beforeLast; cut < len(text); cut++ {
		for _, zeros := range []int{0, 100} {
			got, err := Read(bytes.NewReader(slices.Concat(text[:cut], make([]byte, zeros))))
			if err != nil || got.Last != (Position{2, 11}) || got.Size != int64(beforeLast) {
				t.Errorf("cut at %d: got %+v, %v", cut, got, err)
			}
		}
	}
}

func TestDamageBeforeTheEndIsRefused(t *testing.T) {
	text, beforeLast := sample()
	text[beforeLast-1]++
	if got, err := Read(bytes.NewReader(text)); err == nil {
		t.Errorf("got %+v", got)
	}
}

func TestACommitContinuesTheSegment(t *testing.T) {
	text, _ := sample()
	before, _ := Read(bytes.NewReader(text))
	frame := before.Commit(before.Last)
	got, err := Read(bytes.NewReader(append(text, frame...)))
	if err != nil || got.Size != before.Size+int64(len(frame)) || len(frame)%8 != 0 {
		t.Errorf("got %+v, %v", got, err)
	}
	_, record, _ := readFrame(bytes.NewReader(frame))
	if state := parse(parse(record).bytes).numbers; state != [5]uint64{1: 4, 2: 5, 3: 10} {
		t.Errorf("its term, vote and commit are %v", state[1:4])
	}
}
