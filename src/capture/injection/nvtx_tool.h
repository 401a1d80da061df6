/* NVTX finds the tool by itself, except where it looked before we were there. */
#ifndef KS_CAPTURE_INJECTION_NVTX_TOOL_H
#define KS_CAPTURE_INJECTION_NVTX_TOOL_H

/* Serves PyTorch's ranges from now on, if it has used NVTX and found no tool. */
void ks_nvtx_tool_join_pytorch(void);

#endif
