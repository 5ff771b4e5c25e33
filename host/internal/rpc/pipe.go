package rpc

// pipeBytes lets a typical large message cross a pipe, and enter a Reader, in one system call.
const pipeBytes = 256 << 10
