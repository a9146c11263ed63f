package etcdapi

// Each message has only the fields that are used. The tags give their numbers in etcd's rpc.proto.

// message makes a struct one that the protobuf library reads and writes by its tags.
type message struct{}

func (message) Reset()         {}
func (message) String() string { return "a message of etcd's" }
func (message) ProtoMessage()  {}

type empty struct{ message }

// Header says who has answered.
type Header struct {
	message
	ClusterID uint64 `protobuf:"varint,1,opt,name=cluster_id,proto3"`
	MemberID  uint64 `protobuf:"varint,2,opt,name=member_id,proto3"`
	Revision  int64  `protobuf:"varint,3,opt,name=revision,proto3"`
}

// Status is what a member says of itself.
type Status struct {
	message
	Header           *Header  `protobuf:"bytes,1,opt,name=header,proto3"`
	Version          string   `protobuf:"bytes,2,opt,name=version,proto3"`
	Leader           uint64   `protobuf:"varint,4,opt,name=leader,proto3"`
	RaftAppliedIndex uint64   `protobuf:"varint,7,opt,name=raftAppliedIndex,proto3"`
	Errors           []string `protobuf:"bytes,8,rep,name=errors,proto3"`
	IsLearner        bool     `protobuf:"varint,10,opt,name=isLearner,proto3"`
	DatabaseSize     int64    `protobuf:"varint,3,opt,name=dbSize,proto3"`

	// These come with 3.6.
	StorageVersion string     `protobuf:"bytes,11,opt,name=storageVersion,proto3"`
	Downgrade      *Downgrade `protobuf:"bytes,13,opt,name=downgradeInfo,proto3"`
}

// Downgrade says whether the cluster is held at the release before its members'.
type Downgrade struct {
	message
	Enabled bool `protobuf:"varint,1,opt,name=enabled,proto3"`
}

// IsDowngrading is false for a release that does not say.
func (s Status) IsDowngrading() bool { return s.Downgrade != nil && s.Downgrade.Enabled }

// Member is an entry of the cluster's list.
type Member struct {
	message
	ID         uint64   `protobuf:"varint,1,opt,name=ID,proto3"`
	Name       string   `protobuf:"bytes,2,opt,name=name,proto3"`
	PeerURLs   []string `protobuf:"bytes,3,rep,name=peerURLs,proto3"`
	ClientURLs []string `protobuf:"bytes,4,rep,name=clientURLs,proto3"`
	IsLearner  bool     `protobuf:"varint,5,opt,name=isLearner,proto3"`
}

// Hash covers the revisions since the last compaction.
type Hash struct {
	message
	Header          *Header `protobuf:"bytes,1,opt,name=header,proto3"`
	Hash            uint32  `protobuf:"varint,2,opt,name=hash,proto3"`
	CompactRevision int64   `protobuf:"varint,3,opt,name=compact_revision,proto3"`
}

// Piece is part of a snapshot.
type Piece struct {
	message
	RemainingBytes uint64 `protobuf:"varint,2,opt,name=remaining_bytes,proto3"`
	Blob           []byte `protobuf:"bytes,3,opt,name=blob,proto3"`
}

type memberList struct {
	message
	Members []*Member `protobuf:"bytes,2,rep,name=members,proto3"`
}

type rangeRequest struct {
	message
	Key       []byte `protobuf:"bytes,1,opt,name=key,proto3"`
	CountOnly bool   `protobuf:"varint,9,opt,name=count_only,proto3"`
}

type loginRequest struct {
	message
	Name     string `protobuf:"bytes,1,opt,name=name,proto3"`
	Password string `protobuf:"bytes,2,opt,name=password,proto3"`
}

type loginReply struct {
	message
	Token string `protobuf:"bytes,2,opt,name=token,proto3"`
}

type downgradeRequest struct {
	message
	Action  int32  `protobuf:"varint,1,opt,name=action,proto3"`
	Version string `protobuf:"bytes,2,opt,name=version,proto3"`
}

type hashRequest struct {
	message
	Revision int64 `protobuf:"varint,1,opt,name=revision,proto3"`
}

type addRequest struct {
	message
	PeerURLs  []string `protobuf:"bytes,1,rep,name=peerURLs,proto3"`
	IsLearner bool     `protobuf:"varint,2,opt,name=isLearner,proto3"`
}

// memberRequest serves each call that is about one member.
type memberRequest struct {
	message
	ID       uint64   `protobuf:"varint,1,opt,name=ID,proto3"`
	PeerURLs []string `protobuf:"bytes,2,rep,name=peerURLs,proto3"`
}
