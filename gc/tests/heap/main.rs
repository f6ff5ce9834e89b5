//! The heap through its public interface, with objects of a toy layout and no Java.

mod against_model;
mod barrier;
mod graph;
mod large;
mod limits;
mod moving;
mod mutator;
mod objects;
mod threads;
mod verifier;
