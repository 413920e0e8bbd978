## SPDX-License-Identifier: Apache-2.0

## The constants of the link.  pytf/remote/octave/protocol.py explains them.

function names = protocol ()

  names.Request = struct ("CALL", 1, "CALL_FROM_RAM", 2, "CALL_FROM_DISK", 3, ...
                          "RELEASE", 4, "CANCEL", 5, "SYNC", 6);
  names.Reply = struct ("HEARTBEAT", 12, "NOTHING", 13, "IN_SHARED_FILE", 14, ...
                        "IN_FILE", 15, "ERROR", 16, "NOTICE", 17, ...
                        "SEND_EXPANDED", 18, "SEND_ON_DISK", 19, ...
                        "OUTPUTS", 20, "FIELDS", 21, "OBJECT", 22);
  names.NO_OBJECT = 1;
  ## A reply's head is serial, kind, rows, columns, has objects, and seconds.
  names.HEAD_LENGTH = 6;
  names.MATRIX_CLASSES = {"double", "*single", "uint8=>logical", "*int8", ...
                          "*int16", "*int32", "*int64", "*uint8", "*uint16", ...
                          "*uint32", "*uint64"};

endfunction
