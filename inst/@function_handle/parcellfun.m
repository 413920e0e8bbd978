## SPDX-License-Identifier: Apache-2.0

## -*- texinfo -*-
## @deftypefn {} {[@dots{}] =} parcellfun (@var{nproc}, @var{fun}, @dots{})
## Refuse pytf's objects, and otherwise call the parallel package's function.
##
## That package cannot send an object to its workers.  Its own error does not
## say so, and the attempt can later crash Octave.
## @end deftypefn

function varargout = parcellfun (varargin)

  if (holds_object (varargin))
    error ("pytf:invalidArgument", ["parcellfun: pytf's objects cannot be ", ...
           "sent to another process; pass address = pytf.share (model) ", ...
           "instead, and use pytf.attach (address) in the worker"]);
  endif
  [varargout{1:nargout}] = builtin ("parcellfun", varargin{:});

endfunction

function answer = holds_object (value)

  if (is_function_handle (value))
    about = functions (value);
    answer = strcmp (about.type, "anonymous") && holds_object (about.workspace);
  elseif (isstruct (value))
    answer = holds_object (struct2cell (value));
  elseif (iscell (value))
    answer = any (cellfun (@holds_object, value(! cellfun ("isreal", value))));
  else
    answer = isa (value, "TF_Object");
  endif

endfunction
