# Follows write.sh, and leaves the fence.
trap - EXIT
mend
leave
